import type { JSX } from "preact";
import { counted, printable } from "../../../../core/util/text.js";
import type { ExtensionView } from "../../wire.js";
import { useFollowEnd } from "../parts/follow-end.js";
import { Facts, Section, Split } from "../parts/layout.js";
import { List } from "../parts/list.js";
import { Badge } from "../parts/notice.js";
import { useFetched } from "../state/api.js";
import { draft } from "../state/drafts.js";
import { session } from "../state/feed.js";
import { go, linkTo, route } from "../state/route.js";
import { Settings } from "./settings.js";

const TONES = { starting: "plain", running: "good", broken: "error", crashed: "error", joined: "good" } as const;

export function ExtensionsScreen(): JSX.Element {
  const { item } = route.value;
  const extensions = session.value?.extensions ?? [];
  const open = extensions.find(({ name }) => name === item) ?? extensions[0];
  const list = (
    <List
      label="Extensions"
      items={extensions}
      idOf={({ name }) => name}
      rowHeight={54}
      selected={open?.name}
      onSelect={(name) => go("extensions", name, { replaces: item !== undefined })}
    >
      {(extension) => (
        <div class="two-lines">
          <span class="name">{extension.name}</span>
          <Badge tone={TONES[extension.state]}>{extension.state}</Badge>
          <span class="gist">{offersOf(extension)}</span>
        </div>
      )}
    </List>
  );
  return (
    <Split label="Extensions" list={list}>
      {open && <Extension extension={open} />}
    </Split>
  );
}

function offersOf({ toolCount, providers, channels, isServing }: ExtensionView): string {
  const tools = toolCount > 0 ? [counted(toolCount, "tool")] : [];
  const offers = [...tools, ...providers.map(({ id }) => `provider ${id}`), ...channels.map((id) => `channel ${id}`)];
  return offers.join(", ") || (isServing ? "No tools yet" : "Not serving");
}

function Extension({ extension }: { extension: ExtensionView }): JSX.Element {
  const { name, state, folder, address, toolCount, providers, channels } = extension;
  function searchTools(): void {
    draft("tools-query").value = name;
  }
  return (
    <>
      <header class="item-head">
        <h2>{name}</h2>
        <Badge tone={TONES[state]}>{state}</Badge>
      </header>
      <Facts
        facts={{
          Tools: toolCount > 0 && (
            <a href={linkTo("tools", "")} onClick={searchTools}>
              {counted(toolCount, "tool")}
            </a>
          ),
          Providers: providers.map(({ id, ...routes }) => `${id} (${Object.keys(routes).join(", ")})`).join(", "),
          Channels: channels.join(", "),
          Address: address,
          Folder: folder,
        }}
      />
      {state === "joined" ? (
        <p class="muted">
          It joined this host by itself, as a Python extension does. Its settings and output are where you started it.
        </p>
      ) : (
        <>
          <Section title="Settings">
            <Settings settings={extension.settings} />
          </Section>
          <Section title="Output">
            <Output extension={extension} />
          </Section>
        </>
      )}
    </>
  );
}

function Output({ extension: { name, printed } }: { extension: ExtensionView }): JSX.Element {
  const { value: lines = [] } = useFetched<string[]>(["output", name], printed);
  const scroller = useFollowEnd<HTMLPreElement>();
  if (printed === 0)
    return (
      <p class="muted">
        It has printed nothing. What it writes with <code>log</code> or <code>console</code> appears here.
      </p>
    );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard can do only with the focus
    <pre class="output" ref={scroller} tabIndex={0}>
      {lines.length > 0 && printed > lines.length && (
        <span class="muted">{"The earlier lines are in the terminal.\n"}</span>
      )}
      {printable(lines.join("\n"))}
    </pre>
  );
}
