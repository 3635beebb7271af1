// Text that is typed but not yet entered. It belongs to one field, and is entered or dropped
// before anything else is chosen, so it can never land on another video or stretch.
const IDLE_DELAY = 100; // ms, so that a key's own effect shows first
let typing = null; // that field
let isPressed = false;

// Tells whether the field took the text.
function commitTyping() {
  const field = typing;
  typing = null;
  const isTaken = field?.write(field.value) !== false;
  field?.refresh();
  return isTaken;
}

function dropTyping() {
  const field = typing;
  typing = null;
  field?.refresh();
}

// The field shows `read()`. `write(text)` gets what was typed, and may refuse it with false.
// Only what was typed is ever written: a field that merely has the cursor says nothing.
function makeField(input, read, write, afterEnter = () => {}) {
  input.write = write;
  input.onfocus = () => input === typing || input.select();
  input.onblur = () => isPressed || commitTyping();
  input.oninput = () => {
    if (input !== typing) commitTyping();
    typing = input;
    byId('download').disabled = false;
  };
  input.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === 'Enter' && !event.repeat) {
      const text = input.value;
      if (commitTyping()) return afterEnter(input);
      input.value = text; // to be corrected
      typing = input;
    } else if (event.key === 'Escape' && typing) {
      event.preventDefault();
      dropTyping();
    }
  };
  return live(input, () => {
    const text = read();
    if (input === typing || input.value === text) return;
    input.value = text;
    if (input === document.activeElement) input.select();
  });
}

// For what replaces elements, which must not happen under the user's fingers.
function whenIdle(action) {
  clearTimeout(action.timer);
  action.timer = setTimeout(() => (typing || isPressed ? whenIdle(action) : action()), IDLE_DELAY);
}

// Entering a name can move the page, and a click that has begun would then miss its button.
// So the text waits for the click. A button that gives a label takes the text's place.
addEventListener('mousedown', () => (isPressed = true), true);
addEventListener('click', ({ target }) => {
  if (target.closest('.choice')) dropTyping();
  else if (target.closest('a, button')) commitTyping();
}, true);
for (const type of ['mouseup', 'dragend', 'contextmenu', 'keydown', 'change']) {
  addEventListener(type, (event) => {
    if (type === 'change' && !event.target.matches('select')) return; // whose list swallows the mouseup
    isPressed = false;
    setTimeout(() => typing === document.activeElement || commitTyping());
  }, true);
}
addEventListener('beforeunload', commitTyping, true);
addEventListener('pagehide', commitTyping);
