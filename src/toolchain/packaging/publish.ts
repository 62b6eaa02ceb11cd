import { execa } from "execa";

export interface PublishFlags {
  dryRun?: boolean;
  tag?: string;
  access?: string;
  registry?: string;
}

/** npm gets the terminal, so that a login or a one-time code works. Gives its exit status. */
export async function publishTarball(
  tarball: string,
  folder: string,
  { dryRun, tag, access, registry }: PublishFlags,
): Promise<number> {
  const valued = Object.entries({ tag, access, registry }).flatMap(([flag, value]) =>
    value ? [`--${flag}=${value}`] : [],
  );
  const args = ["publish", tarball, ...valued, ...(dryRun ? ["--dry-run"] : [])];
  const { exitCode = 1 } = await execa("npm", args, { cwd: folder, stdio: "inherit", reject: false });
  return exitCode;
}
