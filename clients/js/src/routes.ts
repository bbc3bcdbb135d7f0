// The types of each route, looked up in the generated ones by a name such as "POST /v1/scores".

import type { components, paths } from "./schema.js";

type Method = "get" | "post" | "put" | "patch" | "delete";

type Operations = {
  [Each in {
    [P in keyof paths]: {
      [M in Method]: paths[P][M] extends object ? [`${Uppercase<M>} ${P}`, paths[P][M]] : never;
    }[Method];
  }[keyof paths] as Each[0]]: Each[1];
};

type Content<R extends Route> = Operations[R] extends { requestBody: { content: infer C } } ? C : unknown;
type Given<R extends Route> = NonNullable<Operations[R]["parameters"]["query"]>;

/** A method and a path. */
export type Route = keyof Operations;

/** The named parts of answers, such as `Schemas["Recommendation"]`. */
export type Schemas = components["schemas"];

/** A route's JSON body. */
export type Body<R extends Route> = Content<R> extends { "application/json": infer Json } ? Json : never;

/** A condition on images' fields. */
export type Where = NonNullable<Body<"POST /v1/recommendations">["where"]>;

/** A route's URL parameters. A `where` is an object here too. */
export type Query<R extends Route> = { [Name in keyof Given<R>]: Name extends "where" ? Where | null : Given<R>[Name] };

/** What a route answers with: its JSON, a `Blob` for any other content, or nothing. */
export type Answer<R extends Route> = Operations[R]["responses"] extends { 200: { content: infer C } }
  ? C extends { "application/json": infer Json }
    ? Json
    : Blob
  : undefined;

type AnyBody<R extends Route> =
  | Body<R>
  | (Content<R> extends { "multipart/form-data": unknown } ? FormData : never)
  | (Content<R> extends { "application/octet-stream": unknown } ? Blob : never);

/** A route's `query` and `body`, each required if the route needs it. */
export type Parts<R extends Route> = (Operations[R]["parameters"] extends { query: object }
  ? { query: Query<R> }
  : { query?: Query<R> }) &
  ([AnyBody<R>] extends [never] ? { body?: never } : { body: AnyBody<R> });
