/** The command line is wrong. It exits with status 2. */
export class UsageError extends Error {}
