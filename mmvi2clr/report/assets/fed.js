for (const { video, views } of data.fed) {
  const source = data.gallery.videos[video];
  const figures = [['the video', source], ...views].map(([what, view]) =>
    html('figure', {}, preview({ ...view, name: source.name }), html('figcaption', {}, what)));
  byId('fed').append(
    html('div', { class: 'card' }, html('div', { class: 'three' }, figures), html('small', {}, fileName(source.name))));
}
