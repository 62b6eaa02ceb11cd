/** What the plugin tells each test's process. */
export interface Provided {
  /** The folder of the extension's package.json. */
  root: string;
  /** Holds each test file's state, and is removed when Vitest ends. */
  stateRoot: string;
}

export const PROVIDED = "golem-agent-sdk";
