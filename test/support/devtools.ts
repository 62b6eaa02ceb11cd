import { readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { WebSocket } from "undici";
import { expect, onTestFinished } from "vitest";
import { eventually } from "./running.js";

/** The debugger's address that was printed last, once there are `count` of them. */
export function printedAddress({ printed }, count = 1) {
  return eventually(() => {
    const addresses = printed().match(/(?<=Debugger listening on )ws:\S+/g) ?? [];
    expect(addresses, printed()).toHaveLength(count);
    return new URL(addresses.at(-1));
  });
}

/** A client of the DevTools protocol that knows only the port, and finds sources through their maps, as editors do. */
export async function attach(port) {
  const [target] = await (await fetch(`http://127.0.0.1:${port}/json/list`)).json();
  const socket = new WebSocket(target.webSocketDebuggerUrl);
  onTestFinished(() => socket.close());
  const closed = new Promise((resolve) => socket.addEventListener("close", resolve));
  const [answers, scripts, pauses] = [new Map(), new Map(), []];
  socket.addEventListener("message", ({ data }) => {
    const { id, method, params, result, error } = JSON.parse(data);
    answers.get(id)?.(result ?? { error });
    if (method === "Debugger.scriptParsed") scripts.set(params.scriptId, params);
    if (method === "Debugger.paused") pauses.push(params);
  });
  await new Promise((resolve, reject) => Object.assign(socket, { onopen: resolve, onerror: reject }));
  const send = (method, params) =>
    new Promise((resolve) => {
      answers.set(answers.size + 1, resolve);
      socket.send(JSON.stringify({ id: answers.size, method, params }));
    });
  await send("Debugger.enable");

  function placeOf({ scriptId, lineNumber, columnNumber }) {
    const { url, sourceMapURL } = scripts.get(scriptId);
    if (!sourceMapURL) return url;
    const mapUrl = new URL(sourceMapURL, url.startsWith("/") ? pathToFileURL(url) : url);
    const entry = new SourceMap(JSON.parse(readFileSync(mapUrl, "utf8"))).findEntry(lineNumber, columnNumber);
    return entry.originalSource && `${fileURLToPath(new URL(entry.originalSource, mapUrl))}:${entry.originalLine + 1}`;
  }

  return {
    url: target.webSocketDebuggerUrl,
    send,
    closed,
    /** `place` is `file:line` in a source. */
    async breakAt(place) {
      for (const { scriptId, url, sourceMapURL } of scripts.values()) {
        if (!sourceMapURL || /node_modules\/(?!\.cache)/.test(url)) continue;
        const { locations } = await send("Debugger.getPossibleBreakpoints", { start: { scriptId, lineNumber: 0 } });
        const location = locations.find((one) => placeOf(one) === place);
        if (location) return send("Debugger.setBreakpoint", { location });
      }
      throw new Error(`no script maps to ${place}`);
    },
    async nextPause() {
      await eventually(() => expect(pauses).not.toEqual([]));
      const [{ location, callFrameId }] = pauses.shift().callFrames;
      const read = async (expression) =>
        (await send("Debugger.evaluateOnCallFrame", { callFrameId, expression })).result.value;
      return { place: placeOf(location), script: scripts.get(location.scriptId).url, read };
    },
  };
}
