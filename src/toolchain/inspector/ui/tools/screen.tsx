import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { counted } from "../../../../core/util/text.js";
import type { ToolList, ToolView } from "../../wire.js";
import { Split } from "../parts/layout.js";
import { List } from "../parts/list.js";
import { Badge, Empty, Notice } from "../parts/notice.js";
import { matcher, Search } from "../parts/search.js";
import { useFetched } from "../state/api.js";
import { draft } from "../state/drafts.js";
import { session } from "../state/feed.js";
import { go, linkTo, route } from "../state/route.js";
import { ToolPage } from "./tool.js";

const query = draft("tools-query");

export function ToolsScreen(): JSX.Element {
  const { item } = route.value;
  const { value: list, error } = useFetched<ToolList>(["tools"], session.value?.toolsRevision);
  if (!list) return <Notice tone="error">{error}</Notice>;
  if (list.tools.length === 0)
    return (
      <Empty title="There are no tools yet">
        Add a function to the list that <code>golem.tools</code> names in package.json, and save. If there should be
        some, see <a href={linkTo("extensions")}>Extensions</a>.
      </Empty>
    );
  const tool = list.tools.find(({ name }) => name === item);
  return (
    <Split label="Tools" list={<Tools list={list} selected={item} />}>
      {tool && <ToolPage tool={tool} />}
      {!tool && item && (
        <Empty title={`The model is not offered ${item}`}>
          It may be renamed, switched off, or behind a search. The arguments that you typed are kept for when it is
          back.
        </Empty>
      )}
      {!item && <Empty title="Pick a tool">You see it as the model does, and can run it from a form.</Empty>}
    </Split>
  );
}

function Tools({ list: { tools, warning }, selected }: { list: ToolList; selected: string | undefined }): JSX.Element {
  const text = query.value;
  const found = useMemo(() => search(tools, text), [tools, text]);
  const tokens = tools.reduce((sum, tool) => sum + tool.tokens, 0).toLocaleString("en");
  return (
    <>
      <div class="toolbar">
        <Search label="Search tools" query={query} />
      </div>
      {found.length === 0 ? (
        <Empty title="No tool matches">The search reads names and descriptions.</Empty>
      ) : (
        <List
          label="Tools"
          items={found}
          idOf={({ name }) => name}
          rowHeight={54}
          selected={selected}
          onSelect={(name) => go("tools", name, { replaces: selected !== undefined })}
        >
          {({ name, description, warnings }) => (
            <div class="two-lines">
              <span class="name mono">{name}</span>
              {warnings.length > 0 && <Badge tone="warning">warning</Badge>}
              <span class="gist">{description.slice(0, 200) || "No description"}</span>
            </div>
          )}
        </List>
      )}
      <Notice tone="warning">{warning}</Notice>
      <p class="list-end">
        {counted(tools.length, "tool")}, about {tokens} tokens in each request
      </p>
    </>
  );
}

/** The tools that match, with those whose name matches first. */
function search(tools: ToolView[], text: string): ToolView[] {
  const matches = matcher(text);
  const named = tools.filter(({ name }) => matches(name));
  return [
    ...new Set([
      ...named,
      ...tools.filter(({ name, description, extension }) => matches(name, description, extension)),
    ]),
  ];
}
