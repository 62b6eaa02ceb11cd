/** Who made a call, and through which other tools. */
export interface Caller {
  /** Where the first call of the chain came from. */
  readonly origin: "host" | "cli" | "mcp" | "code";
  /** The tools and extensions that the call came through, outermost first. Empty for a direct call. */
  readonly chain: readonly { readonly extension: string; readonly tool?: string }[];
}
