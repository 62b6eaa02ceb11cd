import type { JSX } from "preact";

/** Strokes on a grid of 16. */
const PATHS = {
  turn: "M2.5 3.5h11v7.5h-6l-3 2.5V11h-2z",
  model: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14l-1.6-4.4L2 8l4.4-1.6z",
  call: "M6 2.5c-2.5 0-.5 4.5-3 5.5c2.5 1 .5 5.5 3 5.5M10 2.5c2.5 0 .5 4.5 3 5.5c-2.5 1-.5 5.5-3 5.5",
  question: "M5.5 6a2.5 2.5 0 1 1 3.7 2.2C8.4 8.6 8 9.1 8 10M8 12.7v.3",
  task: "M4.5 2.5h7M4.5 13.5h7M5 2.5c0 4 6 7 6 11M11 2.5c0 4-6 7-6 11",
  event: "M9 2L4 9h3.5L7 14l5-7H8.5z",
  schedule: "M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11M8 5v3l2 1.5",
  "sign-in": "M9.5 2.5h3v11h-3M2.5 8h7M7 5.5L9.5 8L7 10.5",
  crash: "M8 2.5l6 10.5H2zM8 6.5v3M8 11.2v.3",
  attach: "M12.5 7.5l-4.6 4.6a2.8 2.8 0 0 1-4-4l5-5a1.9 1.9 0 0 1 2.7 2.7l-5 5a.9.9 0 0 1-1.3-1.3l4.4-4.4",
  open: "M4.5 6.5L8 10l3.5-3.5",
  closed: "M6.5 4.5L10 8l-3.5 3.5",
  back: "M9.5 4L5.5 8l4 4",
  add: "M8 3.5v9M3.5 8h9",
  remove: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  theme: "M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11v11M8 5.3h4.7M8 8h5.5M8 10.7h4.7",
};

export function Icon({ name }: { name: keyof typeof PATHS }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
