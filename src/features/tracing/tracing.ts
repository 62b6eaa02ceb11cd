// All that is loaded once the author has registered a tracer provider. Reach it through `withTracing`.

export { traceCall } from "./calls.js";
export { flush } from "./flush.js";
export { traceMcpClient, traceMcpServer } from "./mcp.js";
export { traceFields } from "./propagation.js";
export { traceProvider } from "./provider.js";
