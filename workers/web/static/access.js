// Trying a key or an invitation, and saying why one is refused.

import { account, claimsIn, signIn } from "./account.js";
import { connection, Problem, send } from "./api.js";
import { notice } from "./notices.js";
import { discardErasedRatings } from "./outbox.js";
import { link, place } from "./router.js";
import { forgetSkips } from "./skips.js";

const RETRY = 1000;
const ASK_AGAIN = "Ask the library's owner for a new invitation.";
const TOKEN = /^[\w-]+\.[\w-]+\.[\w-]{43}/; // A message may put a full stop or a bracket after it.
const CUT_SHORT = "The link is not complete. Copy all of it, or ask for a new one.";
const REFUSED_LINK = "refused-link";

/** Why the invitation that this tab has just opened was not used, until that is `settled`. */
export function refusedLink({ settled = false } = {}) {
  if (settled) sessionStorage.removeItem(REFUSED_LINK);
  return sessionStorage.getItem(REFUSED_LINK);
}

function isErased(problem) {
  return problem.message.includes("erased");
}

/** Why the service refused a key that was given earlier, and what to do next. */
export function refusal(key, problem) {
  if (problem.message.includes("expired")) return `The invitation has expired. ${ASK_AGAIN}`;
  if (isErased(problem)) return `The invited person has been erased, or merged into another. ${ASK_AGAIN}`;
  if (claimsIn(key).sub) return `The library's key has changed since the invitation was made. ${ASK_AGAIN}`;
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
  const linked = typed.match(/#\/invite\?token=(.*)/)?.[1];
  const key = linked === undefined ? typed : linked.match(TOKEN)?.[0];
  if (!key) return CUT_SHORT;
  try {
    await signInWith(key);
  } catch (problem) {
    if (problem.status !== 401) return "Eyeful is not answering, so the key could not be checked. Try again shortly.";
    return claimsIn(key).sub ? refusal(key, problem) : "That key is not right.";
  }
}

/**
 * Signs in with the invitation in the address, and resolves to whether it has. A bad one is a `refusedLink`.
 * Its token comes after the #, which no server or proxy sees, and does not stay in the address.
 */
export async function acceptInvitation() {
  while (place().name === "invite") {
    const token = place().query.get("token")?.match(TOKEN)?.[0] ?? "";
    try {
      await signInWith(token, link("rate"));
      return true;
    } catch (problem) {
      notice("connection", problem.outage && "The connection is lost. Trying again…", "bad");
      if (problem.outage) {
        await new Promise((resolve) => setTimeout(resolve, RETRY));
        continue;
      }
      sessionStorage.setItem(REFUSED_LINK, token ? refusal(token, problem) : CUT_SHORT);
      history.replaceState(history.state, "", link("rate"));
    }
  }
  return false;
}

/** For a tab that is locked out: takes up the key with which another tab has signed in, unless it is someone else's. */
export function followNewKey() {
  const [key, own] = [localStorage.getItem("key"), claimsIn(account.key).sub];
  if (!key || key === account.key || (own && own !== claimsIn(key).sub) || refusedLink()) return;
  signIn({ key, name: localStorage.getItem("user") });
}

// Nothing of an erased person stays on the device, but for what they have done since they were invited again.
connection.addEventListener("locked", ({ detail: problem }) => {
  if (!isErased(problem)) return;
  const [own, latest] = [claimsIn(account.key), claimsIn(localStorage.getItem("key"))];
  discardErasedRatings(own.sub);
  if (latest.sub !== own.sub || latest.erased === own.erased) forgetSkips(own.sub);
  notice("outbox", null);
});
