import fc from "fast-check";
import { expect, test } from "vitest";
import { Members } from "../../../src/toolchain/inspector/ui/tools/fields.js";
import { ArgumentsHistory } from "../../../src/toolchain/inspector/ui/tools/history.js";
import { fromStored, toStored } from "../../../src/toolchain/inspector/ui/tools/stored.js";

const [string, number] = [{ type: "string" }, { type: "number" }];
const object = (properties, required = []) => ({ type: "object", properties, required });
const list = (items) => ({ type: "array", items });
const payment = {
  anyOf: [
    object({ kind: { const: "card" }, last4: string, expiry: string, note: string }, ["kind", "last4"]),
    object({ kind: { const: "bank" }, iban: string, note: string }, ["kind", "iban"]),
  ],
};
const SCHEMA = object(
  {
    id: { type: ["string", "number"] },
    payment,
    payments: list(payment),
    sizes: list(number),
    mixed: list({ anyOf: [string, number, { type: "null" }] }),
    tags: { anyOf: [string, list(string)] },
    who: { anyOf: [object({ id: number, note: string }), object({ id: string, email: string })] },
    at: { type: "string", format: "date-time" },
  },
  ["id"],
);

/** The page's own components, with no browser: they keep no state, so calling them gives all that a person would see. */
function formWith(text = "{}", stored = "") {
  const history = new ArgumentsHistory(text, fromStored(stored));
  function elementsOf(node) {
    if (Array.isArray(node)) return node.flatMap(elementsOf);
    if (!node?.props) return [];
    if (typeof node.type === "function") return elementsOf(node.type(node.props));
    const words = [node.props.children].flat().filter((child) => typeof child === "string");
    const label = node.props["aria-label"] ?? words.join("").trim();
    return [{ tag: node.type, ...node.props, label }, ...elementsOf(node.props.children)];
  }
  const elements = () =>
    elementsOf(
      Members({
        root: SCHEMA,
        schema: SCHEMA,
        value: history.now.value,
        onChange: (next) => history.setValue(next),
        label: "",
        depth: 0,
      }),
    );
  const drawn = new WeakMap();
  function controls() {
    if (!drawn.has(history.now))
      drawn.set(
        history.now,
        elements().filter(({ tag }) => ["input", "textarea", "select", "button"].includes(tag)),
      );
    return drawn.get(history.now);
  }
  const find = (label) => controls().find((control) => control.label === label);
  return {
    history,
    controls,
    words: () =>
      elements()
        .map(({ label }) => label)
        .join("\n"),
    shown: () =>
      Object.fromEntries(controls().flatMap(({ label, value }) => (value === undefined ? [] : [[label, value]]))),
    json: () => JSON.parse(history.now.text),
    type: (label, value) => find(label).onInput({ currentTarget: { value } }),
    pick: (label, form) => find(`The form of ${label}`).onChange({ currentTarget: { value: String(form) } }),
    press: (label) => find(label).onClick(),
  };
}

test("a value is carried over to another form where it fits, and comes back with its own", () => {
  const { type, pick, json } = formWith();
  type("id", "42");
  pick("id", 1);
  expect(json()).toEqual({ id: 42 });
  pick("id", 0);
  type("id", "99");
  pick("id", 1);
  expect(json()).toEqual({ id: 99 });
  type("id", "43");
  pick("id", 0);
  expect(json()).toEqual({ id: "99" });
  type("tags", "red");
  pick("tags", 1);
  expect(json().tags).toEqual(["red"]);

  pick("payment", 0);
  type("payment.last4", "4242");
  type("payment.note", "rent");
  pick("payment", 1);
  expect(json().payment).toEqual({ kind: "bank", note: "rent" });
  pick("payment", 0);
  expect(json().payment).toEqual({ kind: "card", last4: "4242", note: "rent" });
});

test("a form that the browser stored in format 1 still has the other form of its union", () => {
  const stored = String.raw`{"format":1,"value":{"members":[["id",{"choice":{"value":{"typed":["43","number"]},"form":1,"left":{"members":[["0",{"json":"\"99\""}]]},"copies":[]}}]]}}`;
  const { pick, json } = formWith('{"id":43}', stored);
  pick("id", 0);
  expect(json()).toEqual({ id: "99" });
});

test("the form follows the value when an item is removed, and when a tag is changed in the JSON", () => {
  const { type, pick, press, json, shown, history } = formWith();
  press("Add to mixed");
  press("Add to mixed");
  pick("mixed[0]", 1);
  type("mixed[0]", "1");
  type("mixed[1]", "2");
  press("Remove mixed[0]");
  type("mixed[0]", "23");
  expect(json()).toEqual({ mixed: ["23"] });

  pick("payment", 0);
  type("payment.last4", "4242");
  type("payment.expiry", "12/30");
  history.setText(history.now.text.replace("card", "bank"));
  expect(shown()).toMatchObject({ "The form of payment": "1", "payment.iban": "" });
  pick("payment", 0);
  expect(json().payment).toEqual({ kind: "card", last4: "4242", expiry: "12/30" });
});

test("a new number starts empty and is not sent, a run of typing is undone at once, and a date names its missing zone", () => {
  const { type, press, json, shown, history, words } = formWith();
  press("Add to sizes");
  expect([shown()["sizes[0]"], json()]).toEqual(["", { sizes: [] }]);
  for (const text of ["a", "ab", "abc", "abcd"]) type("id", text);
  history.undo();
  history.undo();
  expect(json().id?.length ?? 0).toBeLessThan(2);

  expect(words()).toContain("Example: 2030-01-31T09:30:00Z");
  type("at", "2030-01-31T09:30");
  expect(words()).toContain("The time zone is missing");
  type("at", "2030-01-31T09:30:00+01:00");
  expect(words()).not.toContain("The time zone is missing");
});

test("a value that was stored in format 1 brings back the other form of its union", () => {
  const left = { members: [["1", { typed: ["43", "number"] }]] };
  const value = { members: [["id", { choice: { value: { json: '"abc"' }, form: 0, left, copies: [] } }]] };
  const { pick, json } = formWith('{"id":"abc"}', JSON.stringify({ format: 1, value }));
  pick("id", 1);
  expect(json()).toEqual({ id: 43 });
});

function leavesOf(json) {
  return typeof json === "object" && json !== null ? Object.values(json).flatMap(leavesOf) : [json];
}

/** What the fields show, each with the type of its field, and what is sent. Tags, `null` and "" have no text to compare. */
function expectToSendWhatIsShown({ controls, json }) {
  const fields = controls().filter(({ onInput, value }) => onInput && value !== "");
  const shown = fields.map(({ tag, value }) => (tag === "input" && /^\d+$/.test(value) ? Number(value) : value));
  const sent = leavesOf(json()).filter((leaf) => !["card", "bank", "", null].includes(leaf));
  expect(sent.map((leaf) => JSON.stringify(leaf)).sort()).toEqual(shown.map((leaf) => JSON.stringify(leaf)).sort());
}

/** What is shown outside a part of the form. */
function outside(shown, path) {
  return Object.entries(shown).filter(
    ([label]) => !new RegExp(`^(The form of )?${path.replace(/[[\].]/g, "\\$&")}($|[.[])`).test(label),
  );
}

/** Each checks that it changes only what it was asked to. `n` picks a control, and `fresh` is a number not used before. */
const ACTIONS = {
  type(form, n, fresh) {
    const fields = form.controls().filter(({ onInput }) => onInput);
    const { label } = fields[n % fields.length];
    const [before, text] = [form.shown(), [`${fresh}`, `${fresh}`, `w${fresh}`, `${fresh}.`, ""][n % 5]];
    form.type(label, text);
    expect(form.shown()).toEqual({ ...before, [label]: text });
  },
  switch(form, n) {
    const pickers = form.controls().filter(({ label }) => label.startsWith("The form of "));
    const { label, value: from, children } = pickers[n % pickers.length];
    const [path, before, text] = [label.slice("The form of ".length), form.shown(), form.history.now.text];
    const to = (Number(from) + 1 + (n % (children.length - 1))) % children.length;
    const wasFilled = Object.entries(before).some(
      ([key, value]) => key.startsWith(path) && value && outside({ [key]: 1 }, path).length === 0,
    );
    form.pick(path, to);
    expect(form.shown()[label]).toBe(String(to));
    expect(outside(form.shown(), path)).toEqual(outside(before, path));
    if (n % 2 || !wasFilled) return;
    form.pick(path, from);
    expect([form.shown(), form.json()]).toEqual([before, JSON.parse(text)]);
  },
  add(form, n) {
    const buttons = form.controls().filter(({ label }) => label.startsWith("Add "));
    const before = form.shown();
    form.press(buttons[n % buttons.length].label);
    expect(form.shown()).toMatchObject(before);
  },
  remove(form, n) {
    const buttons = form.controls().filter(({ label }) => label.startsWith("Remove "));
    if (buttons.length === 0) return;
    const { label } = buttons[n % buttons.length];
    const kept = outside(form.shown(), label.slice("Remove ".length)).map(([, value]) => value);
    form.press(label);
    expect(Object.values(form.shown())).toEqual(kept);
  },
  /** The JSON is broken halfway, as it is while somebody types there. */
  reverseInJson(form, n) {
    const json = form.json();
    json[["payments", "mixed", "sizes"][n % 3]]?.reverse();
    form.history.setText(`${form.history.now.text},`);
    form.history.setText(JSON.stringify(json));
    expect(form.json()).toEqual(json);
  },
  clearAndUndo(form) {
    const before = [form.shown(), form.json()];
    if (form.history.now.text === "{}") return;
    form.history.setValue({});
    form.history.undo();
    expect([form.shown(), form.json()]).toEqual(before);
  },
  undo(form, n) {
    const before = [form.shown(), form.json()];
    const steps = Math.min(1 + (n % 3), form.history.state.value.past.length);
    for (let count = 0; count < steps; count++) form.history.undo();
    if (n % 2 || form.history.now.problem) {
      for (let count = 0; count < steps; count++) form.history.redo();
      expect([form.shown(), form.json()]).toEqual(before);
    }
  },
};

test("no sequence of edits, switches and undos loses a value or changes its type unasked", () => {
  const names = ["type", "type", "type", "switch", "add", ...Object.keys(ACTIONS)];
  const steps = fc.array(fc.tuple(fc.constantFrom(...names), fc.noBias(fc.nat(9999))), {
    minLength: 5,
    maxLength: 40,
    size: "max",
  });
  fc.assert(
    fc.property(steps, (sequence) => {
      const form = formWith();
      for (const [index, [name, n]] of sequence.entries()) {
        ACTIONS[name](form, n, 100 + index);
        expectToSendWhatIsShown(form);
      }
      const { text, value } = form.history.now;
      expect(formWith(text, toStored(value)).history.now.value).toEqual(value);
    }),
    { seed: 35, numRuns: 150 },
  );
});
