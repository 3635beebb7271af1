// What the pages of one project share besides labels: where the labelled videos lie, so that any
// page can download them all, the renamed classes, and each class's number key.
//
// Pages are of one project if they share a folder of videos, or a labelled video.
const MOST_SHARED = 10_000; // paths, of which a browser's storage has room for some 100,000
const MOST_FOLDERS = 1000;

class Project {
  // `own` has the name of each of this page's videos, by its key.
  constructor(own) {
    this.own = own;
    this.ownNames = new Set(own.values());
    this.ownFolders = [...new Set([...own.values()].map(folderOf))].slice(0, MOST_FOLDERS);
    this.read();
    this.located = this.followMove(new Map(this.paths), [...this.folders]);
  }

  read() {
    if (storage.fault && this.paths) return;
    const here = new Set(this.ownFolders.map(pathOf));
    Object.assign(this, { records: [], folders: new Set(), paths: new Map(), renames: [], hotkeys: [] });
    this.keysOfAllProjects = new Set();
    for (const record of storage.names('project/').sort()) {
      const { files = {}, renames, hotkeys } = storage.read(record) ?? {};
      const paths = Object.entries(files).flatMap(([folder, inside]) => inside.map(([key, name]) => [key, name && folder + name]));
      for (const [key] of paths) this.keysOfAllProjects.add(key);
      if (!Object.keys(files).some((folder) => here.has(folder)) && !paths.some(([key]) => this.own.has(key))) continue;
      this.records.push(record);
      this.folders = new Set([...this.folders, ...Object.keys(files)]);
      this.paths = new Map([...this.paths, ...paths]);
      this.renames = [...this.renames, ...renames].sort((a, b) => a.time - b.time);
      if (!this.hotkeys.length) this.hotkeys = hotkeys;
    }
  }

  // Does `change` to what is stored now, and stores the result as one record.
  edit(change) {
    this.read();
    change();
    const files = Object.fromEntries([...this.folders, ...this.ownFolders.map(pathOf)].map((folder) => [folder, []]));
    for (const [key, path] of this.paths) (files[folderOf(path)] ??= []).push([key, fileName(path)]);
    const [record = `project/${now()}`, ...merged] = this.records;
    if (storage.write(record, { files, renames: this.renames, hotkeys: this.hotkeys })) merged.forEach((each) => storage.remove(each));
  }

  // Tells the other pages where these videos lie. One whose file has been replaced lies nowhere.
  share(keys) {
    this.edit(() => {
      for (const key of keys) if (this.paths.size < MOST_SHARED && this.own.has(key)) this.paths.set(key, '');
      for (const [key, path] of this.paths) {
        if (this.own.has(key)) this.paths.set(key, pathOf(this.own.get(key)));
        else if (path && this.ownNames.has(nameOfPath(path))) this.paths.set(key, '');
      }
    });
  }

  // The key and name of each labelled video that only other pages list.
  others() {
    return [...this.paths].filter(([key, path]) => path && !this.own.has(key)).map(([key, path]) => [key, nameOfPath(path)]);
  }

  countUnknown(keys) {
    return keys.filter((key) => !this.own.has(key) && !this.keysOfAllProjects.has(key)).length;
  }

  // If our videos have all left their folders, those of the other pages went with them.
  async followMove(paths, folders) {
    await rootFound;
    const [key, before] = [...paths].find(([each, path]) => path && this.own.has(each)) ?? [];
    if (!key || location.protocol !== 'file:' || this.ownFolders.some((each) => folders.includes(pathOf(each)))) return;
    if (await exists(urlOf(nameOfPath(before)))) return; // Ours are copies.
    const [from, to] = withoutCommonEnd(before, pathOf(this.own.get(key)));
    const moved = (path) => (path.startsWith(from) ? to + path.slice(from.length) : path);
    this.edit(() => {
      for (const [each, path] of paths) this.paths.set(each, moved(path));
      this.folders = new Set(folders.map(moved));
    });
  }

  // What the class is called now that was called `name` at `time`.
  renamed(name, time) {
    return this.renames.reduce((called, each) => (each.time > time && each.from === called ? each.to : called), name);
  }

  // A name in this page's list or predictions may stem from before a rename, unless the user had
  // begun to use it again by the time that the page was written.
  whenWritten(name) {
    const holds = ({ time, reusedAt = Infinity }) => time <= data.written_at && data.written_at < reusedAt;
    return this.renames.reduce((called, each) => (each.from === called && holds(each) ? each.to : called), name);
  }

  current(name) {
    return this.renamed(this.whenWritten(name), data.written_at);
  }

  use(names) {
    const reused = () => this.renames.filter(({ from, reusedAt }) => !reusedAt && names.has(from));
    if (reused().length) this.edit(() => reused().forEach((each) => (each.reusedAt = now())));
  }

  // Returns a function that takes it back.
  rename(from, to) {
    const time = now();
    const { hotkeys } = this;
    this.use(new Set([to]));
    this.edit(() => {
      this.renames.push({ from, to, time });
      if (!this.hotkeys.includes(to)) this.hotkeys = this.hotkeys.map((name) => (name === from ? to : name));
    });
    return () => this.edit(() => Object.assign(this, { hotkeys, renames: this.renames.filter((each) => each.time !== time) }));
  }
}
