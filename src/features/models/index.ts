export { patientFetch } from "../../host/client/patient-fetch.js";
export { type WithReasoning, withReasoning } from "./reasoning.js";
export { lowerRequest } from "./request.js";
export { lowerSchema } from "./schema/lower.js";
export type { ModelTarget } from "./schema/targets.js";
