import type { JSX } from "preact";
import type { SettingView } from "../../wire.js";
import { Badge } from "../parts/notice.js";

export function Settings({ settings }: { settings: SettingView[] }): JSX.Element {
  if (settings.length === 0)
    return (
      <p class="muted">
        It has none. Declare them under <code>golem.env</code> in package.json, and give them values in{" "}
        <code>.env</code>.
      </p>
    );
  return (
    <table>
      <thead>
        <tr>
          <th>Name</th>
          <th>Value</th>
          <th>From</th>
        </tr>
      </thead>
      <tbody>
        {settings.map(({ name, description, value, source, isMissing }) => (
          <tr key={name}>
            <td>
              <span class="mono">{name}</span>
              <p class="muted small">{description}</p>
            </td>
            <td>
              {source === "unset" ? (
                <Badge tone={isMissing ? "error" : "plain"}>{isMissing ? "missing" : "not set"}</Badge>
              ) : value === undefined ? (
                <Badge>hidden</Badge>
              ) : (
                <span class="mono">{value}</span>
              )}
            </td>
            <td class="muted setting-source">{source !== "unset" && source}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
