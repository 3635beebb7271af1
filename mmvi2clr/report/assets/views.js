for (const { video, views } of data.views) {
  const source = data.gallery.videos[video];
  const figures = [['the video', source], ...views].map(([what, view]) =>
    html('figure', {}, preview({ ...view, name: source.name }), html('figcaption', {}, what)));
  byId('views').append(
    html('div', { class: 'card' }, html('div', { class: 'three' }, figures), html('small', {}, fileName(source.name))));
}
