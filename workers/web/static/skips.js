// The photos that each person has skipped on this device.

const KEPT = 9000; // A request leaves out 10,000 images at most, and others than these must fit.

export function skipsOf(name) {
  return JSON.parse(localStorage.getItem(`skips:${name}`)) ?? [];
}

export function setSkipped(name, image, isSkipped) {
  const others = skipsOf(name).filter((each) => each !== image);
  const skips = isSkipped ? [...others, image].slice(-KEPT) : others;
  if (skips.length) localStorage.setItem(`skips:${name}`, JSON.stringify(skips));
  else forgetSkips(name);
}

export function forgetSkips(name) {
  localStorage.removeItem(`skips:${name}`);
}
