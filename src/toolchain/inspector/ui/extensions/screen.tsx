import type { JSX } from "preact";
import { counted, printable } from "../../../../core/util/text.js";
import type { ExtensionView } from "../../wire.js";
import { Facts, Section, Split } from "../parts/layout.js";
import { List } from "../parts/list.js";
import { Badge, Notice } from "../parts/notice.js";
import { lostWords } from "../parts/status.js";
import { formatTime } from "../parts/step.js";
import { isLost } from "../state/api.js";
import { session, stepOf } from "../state/feed.js";
import { go, linkTo, route } from "../state/route.js";
import { toolsQuery } from "../tools/screen.js";
import { OutputLines } from "./output.js";
import { Schedule } from "./schedules.js";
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
          <State extension={extension} />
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
  const { name, state, folder, address, toolCount, providers, channels, schedules, sourceProblems, isServing } =
    extension;
  const crash = stepOf(extension.lastCrash);
  function searchTools(): void {
    toolsQuery.value = name;
  }
  return (
    <>
      <header class="item-head">
        <h2>{name}</h2>
        <State extension={extension} />
      </header>
      <Notice tone="warning">{printable(sourceProblems.join("\n"))}</Notice>
      <Facts
        facts={{
          Tools: toolCount > 0 && (
            <a href={linkTo("tools", "")} onClick={searchTools}>
              {counted(toolCount, "tool")}
            </a>
          ),
          Providers: providers.map(({ id, ...routes }) => `${id} (${Object.keys(routes).join(", ")})`).join(", "),
          Channels: channels.join(", "),
          "Last crash": crash && <a href={linkTo("timeline", crash.id)}>{formatTime(crash.startedAt)}</a>,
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
          {schedules.length > 0 && (
            <Section title="Schedules">
              {schedules.map((schedule) => (
                <Schedule key={schedule.name} extension={name} schedule={schedule} />
              ))}
            </Section>
          )}
          <Section
            title="Settings"
            aside={state !== "running" && (isServing ? "of the version that serves" : "of the last attempt to start")}
          >
            <Settings settings={extension.settings} />
          </Section>
          <Section title="Output">
            <OutputLines key={extension.folder} extension={extension} />
          </Section>
        </>
      )}
    </>
  );
}

function State({ extension: { state } }: { extension: ExtensionView }): JSX.Element {
  return isLost.value ? <Badge>{lostWords()}</Badge> : <Badge tone={TONES[state]}>{state}</Badge>;
}
