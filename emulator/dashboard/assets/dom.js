// Text from the cluster reaches the page only as text nodes and attribute values
// that are set here, so it can never become markup.

// h makes an element. Its name may end in classes, as in "td.number". Children
// that are false or null are left out, and so are such attributes.
export function h(name, ...children) {
  const [tag, ...classes] = name.split("."), element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const present = value => value !== false && value != null;
  const {style = {}, ...attributes} = children[0]?.constructor === Object ? children.shift() : {};
  Object.assign(element.style, style);
  for (const [key, value] of Object.entries(attributes)) if (present(value)) element.setAttribute(key, value);
  element.append(...children.flat(2).filter(present));
  return element;
}

// show gives a parent these children by altering the ones that it has, so that
// an update takes away no focus, selection or click that has begun.
export function show(parent, ...children) {
  const wanted = [...h("div", children).childNodes];
  wanted.forEach((next, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(next);
    else if (old.nodeName !== next.nodeName) old.replaceWith(next);
    else if (!old.isEqualNode(next)) alter(old, next);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function alter(old, next) {
  if (old.nodeType === Node.TEXT_NODE) return void (old.data = next.data);
  // A list that changed under the user's hand would send a task to another node than the one chosen.
  if (old === document.activeElement && old.nodeName === "SELECT") return;
  const chosen = old.nodeName === "SELECT" && old.value;
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of next.attributes) name === "style" ? old.style.cssText = value : old.setAttribute(name, value);
  show(old, ...next.childNodes);
  if (chosen) old.selectedIndex = Math.max(0, [...old.options].findIndex(option => option.value === chosen));
}
