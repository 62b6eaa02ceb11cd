import { tool } from "golem-agent-sdk";
import { WORST_ARGUMENTS } from "./worst-arguments.js";

const input = { type: "object", properties: { size: { type: "integer" } }, required: ["size"] };
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const alone = tool({ input, concurrencySafe: false, run: ({ size }) => size });
const together = tool({ input, run: ({ size }) => size });

/** Every student lists every course, and every course every student. */
function school({ size }) {
  const students = times(size, (id) => ({ id }));
  const courses = times(size, (id) => ({ id, students: [...students] }));
  for (const student of students) student.courses = [...courses];
  return students;
}

async function fanOut({ size }) {
  return (await Promise.all(times(size, (index) => (index % 2 ? together : alone).call({ size })))).length;
}

/** Each secret in three forms, after texts that match it nearly to its end. */
function secrets({ size }) {
  const values = [process.env.SHOP_API_KEY, process.env.MAIL_PASSWORD];
  const forms = values.flatMap((value) => [value, btoa(value), encodeURIComponent(value)]);
  const unit = forms.map((form) => `${form.slice(0, -4).repeat(2)} ${form} `).join("");
  return unit.repeat(size / unit.length);
}

export const tools = {
  ...Object.fromEntries(
    WORST_ARGUMENTS.map(({ input }, index) => [`check${index}`, tool({ input, run: () => "fits" })]),
  ),
  alone,
  together,
  school: tool({ input, run: school }),
  rows: tool({ input, run: ({ size }) => times(size, (id) => ({ id, at: new Date(id), tags: new Set(["\u0000"]) })) }),
  secrets: tool({ input, run: secrets }),
  fanOut: tool({ input, run: fanOut }),
};
