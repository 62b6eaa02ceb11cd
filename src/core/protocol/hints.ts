/** What a tool says of itself, for MCP clients and for whoever approves a call. */
export interface Hints {
  title?: string;
  /** True only when every call is read-only. */
  readOnly: boolean;
  destructive?: boolean;
  idempotent?: boolean;
  openWorld?: boolean;
}
