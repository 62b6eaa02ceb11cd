export { checkAndDeclare } from "./declarations.js";
export { TypeScriptProject } from "./project.js";
export { readSignatures } from "./read-signatures.js";
