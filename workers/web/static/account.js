// The key and the name that this tab acts with.
//
// They are fixed while the page is loaded, so an action always belongs to the name on its screen, whatever another
// tab does. Changing them loads the page again. A new tab starts as whoever signed in last.

const SIGNED_OUT = "signed-out";

export function randomId() {
  return crypto.getRandomValues(new Uint32Array(2)).join("-");
}

/** What a token says: its user as `sub`, and when they were last `erased`. Only the service can tell if it holds. */
export function claimsIn(key) {
  try {
    const claims = atob(key.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(claims, (each) => each.charCodeAt(0)))) ?? {};
  } catch {
    return {};
  }
}

function keep(key, name) {
  const kept = { id: randomId(), key, name, lastSignOut: localStorage.getItem(SIGNED_OUT) };
  sessionStorage.setItem("account", JSON.stringify(kept));
  return kept;
}

/** This tab's account, unless someone has signed out since it was kept. */
function stored() {
  const kept = JSON.parse(sessionStorage.getItem("account"));
  return kept?.lastSignOut === localStorage.getItem(SIGNED_OUT) ? kept : null;
}

export const account = Object.freeze(stored() ?? keep(localStorage.getItem("key"), localStorage.getItem("user")));

/** Whether the account is still the tab's, and not about to be replaced. */
export function isCurrent() {
  return stored()?.id === account.id;
}

/** Loads the page again as someone else, at the address `hash`. A token needs no name. */
export function signIn({ key, name }, hash = location.hash) {
  for (const [item, value] of Object.entries({ key, user: name })) {
    if (value) localStorage.setItem(item, value);
    else localStorage.removeItem(item);
  }
  sessionStorage.clear();
  keep(key, name);
  history.replaceState(null, "", hash || "#/");
  location.reload();
}

/** Signs out every tab of this browser. */
export function signOut() {
  localStorage.removeItem("key");
  localStorage.removeItem("user");
  localStorage.setItem(SIGNED_OUT, randomId());
  signIn({ key: null, name: null }, "#/");
}

for (const moment of ["storage", "pageshow"]) {
  addEventListener(moment, (event) => {
    if (isCurrent() || (moment === "storage" && event.key !== SIGNED_OUT)) return;
    sessionStorage.clear();
    location.reload();
  });
}
