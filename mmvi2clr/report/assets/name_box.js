// A box that shows the label of one or many things, and gives them all the name that is typed.
const NO_LABEL = '-';
const MOST_COUNTS = 4;

// Of the pairs from `commonest`: "12 run, 3 walk, 5 unlabelled".
function describeCounts(counts) {
  const parts = counts.slice(0, MOST_COUNTS).map(([label, count]) => `${thousands(count)} ${label || 'unlabelled'}`);
  const rest = counts.slice(MOST_COUNTS).reduce((sum, [, count]) => sum + count, 0);
  if (rest) parts.push(`${thousands(rest)} other`);
  return parts.join(', ');
}

function focusNextBox(box) {
  const grid = box.closest('.grid');
  if (grid?.grow && [...grid.querySelectorAll('.name-box')].at(-1) === box) grid.grow();
  const boxes = [...box.closest('section').querySelectorAll('.name-box')];
  const next = boxes[boxes.indexOf(box) + 1];
  if (next) next.focus();
  else box.select();
}

// `read()` gives the label of each thing, and `write(label)` gives them all that one.
function nameBox(what, read, write, afterEnter = focusNextBox) {
  const box = html('input', {
    class: 'name-box', list: 'classes', 'aria-label': `Name ${what}`,
    autocomplete: 'off', autocapitalize: 'off', enterkeyhint: 'next',
  });
  const mixture = html('small', { class: 'mixture' });
  const show = () => {
    const counts = commonest(read());
    const isMixed = counts.length > 1;
    mixture.replaceChildren();
    if (isMixed) mixture.append(`${describeCounts(counts)} `, button({ class: 'link choice' }, () => write(''), 'Clear'));
    box.placeholder = isMixed ? 'Name them all…' : 'Name…';
    return isMixed ? '' : counts[0]?.[0] ?? '';
  };
  const enter = (text) => {
    const name = text.trim().normalize();
    // Typing in an empty box and deleting it again must not clear the labels that it stands for.
    if (name || !mixture.hasChildNodes()) write(name === NO_LABEL ? '' : name);
  };
  return html('div', { class: 'naming' }, makeField(box, show, enter, afterEnter), mixture);
}
