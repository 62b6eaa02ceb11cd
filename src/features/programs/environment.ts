import { type Environment, isSecretVariable } from "../../core/environment/settings.js";
import type { Extension } from "../../core/extension/extension.js";

/** A program cannot start or reach the network without these, whatever they hold. */
const ESSENTIAL = /^(PATH|HOME|(https?|all|no)_proxy)$/i;

/** What says where things are and how to behave, for the system and for the tools that start a server. */
const ORDINARY = new RegExp(
  `^(${[
    "USER|LOGNAME|SHELL|TERM|COLORTERM|NO_COLOR|TZ|TMPDIR|TEMP|TMP|LANG|LANGUAGE|LC_\\w+|XDG_\\w+",
    "DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|(DY)?LD_LIBRARY_PATH",
    "SSL_CERT_\\w+|\\w+_CA_BUNDLE|NODE_\\w+|NPM_CONFIG_\\w+|(NVM|VOLTA|ASDF|MISE|PYENV|PIP|UV|DOCKER)_\\w+",
    "PYTHON\\w+|VIRTUAL_ENV|JAVA_HOME|GOPATH|GOROOT|CARGO_HOME|RUSTUP_HOME|DOTNET_ROOT",
    "(LOCAL)?APPDATA|COMSPEC|HOME(DRIVE|PATH)|PATHEXT|PROGRAM\\w+|SYSTEM(DRIVE|ROOT)|USER(NAME|PROFILE)|WINDIR",
  ].join("|")})$`,
  "i",
);

/** What `program()` and `bash()` inherit: every variable that is no secret and holds none. */
export function environmentForPrograms({ secrets, manifest, env }: Extension): Environment {
  const isOpen = ([name, value = ""]: [string, string | undefined]): boolean =>
    ESSENTIAL.test(name) || (!isSecretVariable(name, value, manifest.env ?? {}) && secrets.redactData(value) === value);
  return Object.fromEntries(Object.entries(env).filter(isOpen));
}

/**
 * What an MCP server inherits. It is somebody else's code, and the host's own keys may have any name, so of the above
 * it gets only the ordinary variables and the declared settings.
 */
export function environmentForServers(extension: Extension): Environment {
  const isKnown = ([name]: [string, unknown]): boolean =>
    ORDINARY.test(name) || ESSENTIAL.test(name) || Object.hasOwn(extension.manifest.env ?? {}, name);
  return Object.fromEntries(Object.entries(environmentForPrograms(extension)).filter(isKnown));
}
