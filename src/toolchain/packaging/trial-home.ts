import { copyFileSync, mkdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { Environment } from "../../core/environment/settings.js";
import { KIB } from "../../core/protocol/limits.js";

/** Variables that would lead a library out of the temporary home. Without them, it looks under HOME. */
const OTHER_HOMES = /^(XDG_\w+_HOME|XDG_RUNTIME_DIR|PWD|OLDPWD|INIT_CWD|npm_config_local_prefix)$/;
/** The largest file that is copied: enough for a key or a configuration, which a module may read as it loads. */
const COPIED_BYTES = 1024 * KIB;

/**
 * The environment with `home` in place of the user's. Of the `settings`, one that names a path in the user's home gets
 * the same path in the new one.
 */
export function withHome(home: string, environment: Environment, settings: string[]): Environment {
  const real = homedir();
  const moved = settings.flatMap((name) => {
    const [, scheme = "", path = ""] = /^((?:\w+:(?:\/\/)?)?)(\/.*)$/s.exec(environment[name] ?? "") ?? [];
    if (!path || real === "/" || !join(path, "/").startsWith(join(real, "/"))) return [];
    return [[name, scheme + imitate(path, join(home, join(path).slice(real.length)))]];
  });
  return {
    // What starts an MCP server needs the user's registry and installs, and would be slow without their cache.
    npm_config_userconfig: environment.NPM_CONFIG_USERCONFIG ?? join(real, ".npmrc"),
    npm_config_cache: environment.NPM_CONFIG_CACHE ?? join(real, ".npm"),
    UV_CACHE_DIR: join(environment.XDG_CACHE_HOME ?? join(real, ".cache"), "uv"),
    UV_PYTHON_INSTALL_DIR: join(environment.XDG_DATA_HOME ?? join(real, ".local", "share"), "uv", "python"),
    PYTHONUSERBASE: join(real, ".local"),
    DOCKER_CONFIG: join(real, ".docker"),
    ...Object.fromEntries(Object.entries(environment).filter(([name]) => !OTHER_HOMES.test(name))),
    ...Object.fromEntries(moved),
    ...{ HOME: home, USERPROFILE: home, APPDATA: home, LOCALAPPDATA: home },
    GOLEM_STATE_DIR: join(home, ".golem", "extension-state"),
  };
}

/** Makes `path` like the original: an empty folder for a folder, and a copy for a small file. */
function imitate(original: string, path: string): string {
  const stats = statSync(original, { throwIfNoEntry: false });
  mkdirSync(stats?.isDirectory() ? path : dirname(path), { recursive: true });
  if (stats?.isFile() && stats.size <= COPIED_BYTES) copyFileSync(original, path);
  return path;
}
