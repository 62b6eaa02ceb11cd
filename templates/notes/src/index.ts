import { dataDir, type Integer, log, onStart, onStop, ToolError, tool } from "golem-agent-sdk";
import { type Note, Notebook } from "./notebook.js";

let notebook: Notebook;

onStart(() => {
  notebook = new Notebook(dataDir("notes.db"));
});
// Golem stops an extension with SIGKILL, so no note may depend on this.
onStop(() => notebook.close());

/**
 * Save a note, to find again in a later conversation.
 * @param text What to remember. @minLength 1 @maxLength 10000
 * @param topic A word or two to file it under. @minLength 1 @maxLength 40
 */
export function saveNote(text: string, topic = "general"): string {
  const id = notebook.add(topic, text);
  log.info("saved a note", { id, length: text.length });
  return `Saved as note ${id}.`;
}

export const searchNotes = tool({
  readOnly: true,
  description() {
    // `golem list` and `golem check` run no hooks, so they have no notebook.
    const topics = notebook?.topics(20) ?? [];
    return `Search the saved notes.${topics.length > 0 ? ` Their topics include ${JSON.stringify(topics)}.` : ""}`;
  },
  /**
   * @param query Words to look for. Leave it out for the newest notes. @maxLength 500
   * @param limit How many notes to give at most. @minimum 1 @maximum 50
   */
  run: (query = "", limit: Integer = 10): Note[] => notebook.search(query, limit),
});

/**
 * Delete a note for good.
 * @param id The note's id, from searchNotes.
 */
export function deleteNote(id: Integer): string {
  if (!notebook.delete(id)) throw new ToolError(`there is no note ${id}. Find its id with searchNotes.`);
  return `Deleted note ${id}.`;
}

export const tools = [saveNote, searchNotes, deleteNote];
