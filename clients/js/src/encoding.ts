// Values as the text of a URL or a body.

import { InvalidInputError } from "./errors.js";

export function toJson(body: unknown): string {
  return JSON.stringify(body, (name, value) => {
    if (name === "where" && value !== undefined) checkCondition(value, name);
    if (typeof value === "number" && !Number.isFinite(value)) {
      // JSON would make it null, which removes a field.
      throw new InvalidInputError(`${name}: ${value} cannot be sent; give a finite number`);
    }
    return value;
  });
}

/** A list becomes a repeated parameter, and an object JSON. */
export function toParameters(query: object): URLSearchParams {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value === undefined || value === null) continue;
    if (name === "where") checkCondition(value, name);
    for (const each of Array.isArray(value) ? value : [value]) {
      parameters.append(name, typeof each === "object" ? toJson(each) : String(each));
    }
  }
  return parameters;
}

/** JSON leaves out what is undefined, and a filter that has lost a condition lets too much through. */
function checkCondition(value: unknown, place: string): void {
  if (value === undefined || typeof value === "function") {
    throw new InvalidInputError(`${place}: it is ${typeof value}; give it a value, or leave the condition out`);
  }
  if (typeof value !== "object" || value === null) return;
  for (const [name, part] of Object.entries(value)) checkCondition(part, `${place}.${name}`);
}
