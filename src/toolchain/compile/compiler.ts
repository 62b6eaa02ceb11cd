import { resolve } from "node:path";
import { SetupError } from "../../core/protocol/errors.js";
import { isInNodeModules } from "../../start/modules/fingerprint.js";
import type { CompileRequest } from "../../start/modules/record.js";
import { TypeScriptProject } from "./checker/project.js";
import { compilePackage, type LinkedCompilation } from "./compile-package.js";
import { markForVite } from "./mark-for-vite.js";

const ATTEMPTS = 3;

/** Compiles one package again and again, and redoes only what an edit has changed. */
export class Compiler {
  #project: TypeScriptProject | undefined;

  async compile(request: CompileRequest): Promise<LinkedCompilation> {
    for (let attempt = 1; ; attempt++) {
      const startedAt = Date.now();
      const project = this.#projectFor(request);
      let compilation: LinkedCompilation;
      try {
        compilation = await (request.isForVite ? markForVite : compilePackage)(project, request);
      } catch (error) {
        project.files.settle(startedAt);
        throw this.#failed(project, error);
      }
      // A file saved meanwhile would be recorded with its new hash and its old code.
      const saved = project.files.settle(startedAt).map((file) => project.pathOf(file));
      if (saved.length > 0 && attempt < ATTEMPTS) continue;
      for (const path of saved) compilation.record.inputs[path] = "changed while compiling";
      return compilation;
    }
  }

  close(): void {
    this.#project?.close();
    this.#project = undefined;
  }

  #projectFor({ root, entries }: CompileRequest): TypeScriptProject {
    const entry = resolve(root, entries[0] as string);
    if (this.#project?.entry !== entry || !this.#project.catchUp()) this.close();
    this.#project ??= new TypeScriptProject(root, entry);
    return this.#project;
  }

  #failed(project: TypeScriptProject, error: unknown): unknown {
    const read = [...project.files.paths, ...project.configs.files, ...project.missing];
    if (!(error instanceof SetupError) || !project.isAccountedFor) this.close();
    if (!(error instanceof SetupError)) return error;
    const files = read.filter((file) => !isInNodeModules(project.pathOf(file)));
    return new SetupError(error.message, { files });
  }
}
