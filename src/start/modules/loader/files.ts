// The loader's files have these names both in this package's dist and beside the modules that it compiles.
export const LOADER_FILE = "golem-loader.cjs";
export const IMPORT_HOOKS_FILE = "golem-import-hooks.mjs";

/** The variable that names the copy of this package that started the extension. Workers and child processes inherit it. */
export const LAUNCHER_ROOT = "GOLEM_SDK_ROOT";
