// Making elements. A string is only ever added as text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} [className]
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {() => unknown} act
 * @param {...(Node | string)} children
 */
export function button(className, act, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", () => act());
  return made;
}

/**
 * An element that the page's markup has.
 * @param {string} id
 */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {unknown} error */
export function failure(error) {
  return element("div", "failure", error instanceof Error ? error.message : String(error));
}

/**
 * The address, if following it can run no script.
 * @param {unknown} address
 */
export function safeLink(address) {
  const url = typeof address === "string" ? URL.parse(address, location.href) : null;
  return url && ["http:", "https:", "mailto:", "tel:"].includes(url.protocol) ? url.href : undefined;
}
