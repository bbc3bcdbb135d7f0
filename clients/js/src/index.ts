export * from "./client.js";
export type { CallOptions, Settings } from "./connection.js";
export { EyefulError, InvalidInputError, NotFoundError, RefusedError, UnavailableError } from "./errors.js";
export type { Answer, Body, Query, Route, Schemas, Where } from "./routes.js";
