import assert from "node:assert";
import { golemRequest } from "../calls.js";
import { Connection } from "../connection.js";
import { interleave, mapValues } from "../sampling.js";
import { WORST_ARGUMENTS } from "../subjects/worst-arguments.js";

const sized = (title, name, size, answer) => ({ title, name, size, args: (size) => ({ size }), answer });

/** `answer(size)` is what the body of the answer must match. */
const INPUTS = [
  ...WORST_ARGUMENTS.map(({ title, size, make, fits }, index) => ({
    ...{ title, size, name: `check${index}` },
    args: (size) => ({ value: make(size) }),
    answer: () => (fits ? /^\{"result":"fits"/ : /invalid/i),
  })),
  sized("a result of rows with a `Date` and a `Set`", "rows", 1000, (size) => new RegExp(`more of ${size}\\b`)),
  sized("a result whose parts all list each other, up to its budget", "school", 7, () => /larger than 64 MiB/),
  sized("a result full of secrets and near misses", "secrets", 90_000, () => /\[secret\]/),
  sized("nested calls at once, half to a tool that runs alone", "fanOut", 1000, (size) => new RegExp(`"${size}"`)),
];

export async function worst({ workspace, processes, host, quick }) {
  const connection = await Connection.open((await processes.launch(await workspace.ourWorst())).url);
  const scaling = [];
  for (const { title, name, size, args, answer } of INPUTS) {
    const timers = await mapValues({ once: size, tenTimes: size * 10 }, (each) => {
      const request = golemRequest(host.token, `/v1/tools/${name}`, args(each));
      return async () => {
        const sentAt = performance.now();
        const { body, endAt } = await connection.send(request);
        assert(answer(each).test(body.toString()), `a wrong answer for ${title}: ${body.subarray(0, 300)}`);
        return endAt - sentAt;
      };
    });
    const plan = quick ? { rounds: 1, warmUp: 0 } : { rounds: 9, warmUp: 2 };
    scaling.push({ title, size, ...(await interleave(timers, plan, (time) => time())) });
  }
  return { scaling };
}
