import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { counted, printable } from "../../../../core/util/text.js";
import type { ExtensionView, ToolList, ToolSummary } from "../../wire.js";
import { Split } from "../parts/layout.js";
import { List } from "../parts/list.js";
import { Badge, Empty, Notice } from "../parts/notice.js";
import { Search } from "../parts/search.js";
import { useFetched } from "../state/api.js";
import { session } from "../state/feed.js";
import { go, route } from "../state/route.js";
import { ranked } from "./ranking.js";
import { ToolPage } from "./tool.js";

const OBSTACLES = { off: "off", size: "left out" };

export const toolsQuery = signal("");

export function ToolsScreen(): JSX.Element {
  const { item } = route.value;
  const { value: list, error } = useFetched<ToolList>(["tools"], session.value?.toolsRevision, { remembers: true });
  if (!list) return <Notice tone="error">{error}</Notice>;
  const causes = session.value?.extensions.flatMap(causesOf) ?? [];
  if (list.tools.length === 0 && !item) return <NoTools causes={causes} />;
  return (
    <Split
      label="Tools"
      list={
        list.tools.length === 0 ? <NoTools causes={causes} /> : <Tools list={list} causes={causes} selected={item} />
      }
    >
      {item ? (
        <ToolPage name={item} />
      ) : (
        <Empty title="Pick a tool">You see it as the model does, and can run it from a form.</Empty>
      )}
    </Split>
  );
}

/** Why tools of an extension are missing. */
function causesOf({ name, state, isServing, sourceProblems }: ExtensionView): string[] {
  const news = { starting: "is starting", broken: "did not start", crashed: "has crashed" }[state as string];
  return [...(news && !isServing ? [`${name} ${news}, so none of its tools is here.`] : []), ...sourceProblems];
}

function NoTools({ causes }: { causes: string[] }): JSX.Element {
  if (causes.length > 0) return <Empty title="No tool is available">{printable(causes.join("\n"))}</Empty>;
  return (
    <Empty title="There are no tools yet">
      Add a function to the list that <code>golem.tools</code> names in package.json, and save.
    </Empty>
  );
}

function Tools({
  list,
  causes,
  selected,
}: {
  list: ToolList;
  causes: string[];
  selected: string | undefined;
}): JSX.Element {
  const { tools, tokens, warning } = list;
  const text = toolsQuery.value;
  const found = useMemo(() => ranked(tools, text), [tools, text]);
  const offered = tools.filter(({ search, obstacle }) => search === undefined && !obstacle).length;
  return (
    <>
      <div class="toolbar">
        <Search label="Search tools" query={toolsQuery} />
      </div>
      {found.length === 0 ? (
        <Empty title="No tool matches">The search reads names, ids and descriptions.</Empty>
      ) : (
        <List
          label="Tools"
          items={found}
          idOf={({ name }) => name}
          rowHeight={54}
          selected={selected}
          rankedBy={text}
          onSelect={(name) => go("tools", name, { replaces: selected !== undefined })}
        >
          {(tool) => <Row tool={tool} />}
        </List>
      )}
      <Notice tone="warning">{printable([...causes, warning ?? ""].join("\n").trim())}</Notice>
      <p class="list-end">
        {counted(offered, "tool")}, about {tokens.toLocaleString("en")} tokens in each request
        {tools.length > offered && `. ${(tools.length - offered).toLocaleString("en")} more are not in it.`}
      </p>
    </>
  );
}

function Row({ tool: { name, description, search, obstacle, hasWarnings } }: { tool: ToolSummary }): JSX.Element {
  const caution = obstacle ? OBSTACLES[obstacle] : hasWarnings && "warning";
  return (
    <div class="two-lines">
      <span class="name mono">{name}</span>
      {caution ? <Badge tone="warning">{caution}</Badge> : search !== undefined && <Badge>by search</Badge>}
      <span class="gist">{description.slice(0, 200) || "No description"}</span>
    </div>
  );
}
