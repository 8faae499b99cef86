// A page keeps only the end of a log.
const maxText = 200_000;

// followLog writes a task's log into an element as it grows, until signal aborts.
export async function followLog(id, element, onCut, signal) {
  let text = "", pending = 0;
  function draw() {
    const atEnd = element.scrollTop + element.clientHeight >= element.scrollHeight - 4;
    pending = 0;
    element.textContent = text;
    if (atEnd) element.scrollTop = element.scrollHeight;
  }
  draw();
  signal.addEventListener("abort", () => clearTimeout(pending));
  try {
    const answer = await fetch(`tasks/${id}/log`, {signal}), reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk; !(chunk = await reader.read()).done && !signal.aborted;) {
      if ((text += chunk.value).length > maxText) {
        text = text.slice(-maxText);
        onCut();
      }
      pending ||= setTimeout(draw, 100);
    }
  } catch {
    // The page has moved on, or its poll will say that the dashboard has gone.
  }
}
