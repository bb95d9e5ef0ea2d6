// A name that the user did not choose is numbered, so that it tells two things apart.

import { get } from "./api.js";

export function numbered(name, taken) {
  const names = new Set(taken.map((thing) => thing.name));
  let free = name;
  for (let n = 2; names.has(free); n++) free = `${name.slice(0, 190)} (${n})`;
  return free;
}

// Gives a function that names a job. It keeps to its answer, so that a retry is the same request.
export function jobNamer() {
  const given = new Map();
  return async (wanted) => {
    const name = wanted.trim().slice(0, 190).replace(/ \(\d+\)$/, "");
    if (!given.has(name)) given.set(name, numbered(name, (await get("/runs", { search: name, limit: 500 })).items));
    return given.get(name);
  };
}
