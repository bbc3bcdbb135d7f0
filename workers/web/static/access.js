// Trying a key or an invitation, and saying why one is refused.

import { account, signIn } from "./account.js";
import { connection, Problem, send } from "./api.js";
import { notice, tell } from "./notices.js";
import { discardRatingsOf } from "./outbox.js";
import { link, place } from "./router.js";
import { forgetSkips } from "./skips.js";

const RETRY = 1000;
const ASK_AGAIN = "Ask the library's owner for a new invitation.";

/** The user whom a token names, or `null` for any other key. Only the service can tell whether it holds. */
function userIn(key) {
  try {
    const claims = atob(key.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(claims, (each) => each.charCodeAt(0)))).sub ?? null;
  } catch {
    return null;
  }
}

function isErased(problem) {
  return problem.message.includes("erased");
}

/** Why the service refused a key that was given earlier, and what to do next. */
export function refusal(key, problem) {
  if (problem.message.includes("expired")) return `The invitation has expired. ${ASK_AGAIN}`;
  if (isErased(problem)) return `The invited person has been erased, or merged into another. ${ASK_AGAIN}`;
  if (userIn(key)) return `The library's key has changed since the invitation was made. ${ASK_AGAIN}`;
  return "The library's key has changed. Enter the new one.";
}

/** Signs in with a key if the service takes it, and otherwise throws and changes nothing. */
async function signInWith(key, hash) {
  if (!/^[ -~]+$/.test(key)) throw new Problem(401, "no header can hold this key");
  const { user } = await (await send("GET", "status", { key })).json();
  signIn({ key, name: user === null ? account.name : null }, hash);
}

/** Tries a key or a link that was typed. Resolves to what is wrong, or to nothing as the page loads again. */
export async function tryKey(typed) {
  const key = typed.match(/#\/invite\?token=(.+)/)?.[1] ?? typed;
  try {
    await signInWith(key);
  } catch (problem) {
    if (problem.status !== 401) return "Eyeful is not answering, so the key could not be checked. Try again shortly.";
    return userIn(key) ? refusal(key, problem) : "That key is not right.";
  }
}

/**
 * Signs in with the invitation in the address, and resolves to whether it has. A bad one leaves the tab as it was.
 * Its token comes after the #, which no server or proxy sees, and does not stay in the address.
 */
export async function acceptInvitation() {
  while (place().name === "invite") {
    const token = place().query.get("token") ?? "";
    try {
      await signInWith(token, link("rate"));
      return true;
    } catch (problem) {
      notice("connection", problem.outage && "The connection is lost. Trying again…", "bad");
      if (problem.outage) {
        await new Promise((resolve) => setTimeout(resolve, RETRY));
        continue;
      }
      const reason = userIn(token) ? refusal(token, problem) : `The link is not complete. ${ASK_AGAIN}`;
      tell("invitation", `That link was not used. ${reason}`, "bad");
      history.replaceState(history.state, "", link("rate"));
    }
  }
  return false;
}

// Nothing of an erased person stays on the device.
connection.addEventListener("locked", ({ detail: problem }) => {
  if (!isErased(problem)) return;
  discardRatingsOf(userIn(account.key));
  forgetSkips(userIn(account.key));
  notice("outbox", null);
});
