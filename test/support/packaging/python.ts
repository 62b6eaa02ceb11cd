/** The files of a Python extension, by their paths in the folder of extensions. */
export const python = (name, section) => ({
  [`${name}/pyproject.toml`]: `[project]\nname = "${name}"\nversion = "0.3.0"\n${section}\n`,
});
