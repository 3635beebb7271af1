"""What is typed in a gallery is what is kept."""

import hashlib
import json
import random
from collections import Counter

import torch

from tests.report.pages import download, downloaded_labels, name, rows_of, sort


def boxes(page):
    return page.locator('#view .name-box')


def values(page):
    return boxes(page).evaluate_all('all => all.map((box) => box.value)')


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def test_a_new_name_replaces_the_old(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        name(page, boxes(page).first, 'a', 'b', 'c')
        boxes(page).first.fill('x')
        page.keyboard.press('Enter')
        name(page, page.locator(':focus'), 'y', 'z')
        assert Counter(downloaded_labels(page, tmp_path).values()) == {'x': 8, 'y': 8, 'z': 8}


def test_enter_in_the_last_box_shows_more_cards(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 14, count=56, classes=14)) as page:
        assert boxes(page).count() == 12
        name(page, boxes(page).last, 'twelfth', 'thirteenth')
        assert values(page)[11:] == ['twelfth', 'thirteenth', '']


def test_closing_a_tab_with_the_cursor_in_an_empty_box_deletes_nothing(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        boxes(page).first.focus()
        tab = second_tab(page)
        name(tab, boxes(tab).first, 'run')
        page.wait_for_selector('#tally:has-text("8 videos")')
        page.goto('about:blank')
        tab.reload()
        assert values(tab)[0] == 'run'


def test_what_is_being_typed_is_kept_when_the_page_reloads(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        boxes(page).first.press_sequentially('run')
        page.reload()
        assert values(page)[0] == 'run' and 'not downloaded' in page.inner_text('#unsaved')
        download(page, tmp_path / 'labels.csv')
        assert page.inner_text('#unsaved') == ''


def test_labels_outlast_a_new_video(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        name(page, boxes(page).first, 'a', 'b', 'c', 'd')
        before = downloaded_labels(page, tmp_path)
        sort(tmp_path, '-k', 4, count=33)
        page.reload()
        assert len(before) == 32 and downloaded_labels(page, tmp_path) == before


def test_labels_outlast_a_move_and_the_list_has_the_new_paths(opened, tmp_path):
    with opened(sort(tmp_path / 'old', '-k', 4)) as page:
        name(page, boxes(page).first, 'a')
        (tmp_path / 'old').rename(tmp_path / 'new place')
        for _ in ('as it was', 'sorted again'):
            page.goto((tmp_path / 'new place/sorted/gallery.html').as_uri())
            rows = rows_of(download(page, tmp_path / 'labels.csv'))
            assert len(rows) == 8
            assert all(row['video'].startswith(f'{tmp_path}/new place/videos/') for row in rows)
            sort(tmp_path / 'new place', '-k', 3)


def test_a_page_that_was_sent_alone_lists_the_videos_where_they_are(opened, tmp_path):
    (tmp_path / 'mail').mkdir()
    with opened(sort(tmp_path / 'project', '-k', 4).rename(tmp_path / 'mail/a.html')) as page:
        name(page, boxes(page).first, 'a')
        first = rows_of(download(page, tmp_path / 'labels.csv'))[0]
        assert first['video'].startswith(f'{tmp_path}/project/videos/')


def test_after_another_k_the_names_show_and_can_be_changed(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        name(page, boxes(page).first, 'a', 'b', 'c', 'd')
        sort(tmp_path, '-k', 8)
        page.reload()
        assert sorted(values(page)) == list('aabbccdd')
        boxes(page).first.fill('')
        page.keyboard.press('Enter')
        sort(tmp_path, '-k', 1)
        page.reload()
        assert '4 ' in page.inner_text('#view .mixture')
        page.click('#view .mixture button')
        assert page.inner_text('#tally').startswith('0 videos')


def test_a_corrected_list_wins_where_it_was_corrected(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 1)) as page:
        name(page, boxes(page).first, 'old')
        listed = download(page, tmp_path / 'corrected.csv')
        page.fill('#find', '002.mp4')
        name(page, boxes(page).first, 'typed since')
        lines = listed.read_text('utf-8-sig').splitlines()
        lines[1] = lines[1].replace('"old"', 'corrected')
        del lines[2]
        listed.write_text('\n'.join(lines))
        sort(tmp_path, '-k', 1, '--labels', listed)
        expected = {**dict.fromkeys(range(3, 32), 'old'), 0: 'corrected', 2: 'typed since'}
        for _ in range(2):
            page.reload()
            assert downloaded_labels(page, tmp_path) == expected
        assert 'differ on 3 videos' in page.inner_text('#differ')
        page.click('#differ a')
        page.locator('text=Browser: old').first.click()
        page.reload()
        assert downloaded_labels(page, tmp_path) == {**expected, 0: 'old'}


def test_a_cluster_says_how_many_have_which_label(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 2)) as page:
        page.locator('.cluster').first.click()
        page.wait_for_selector('#trail strong')
        size = int(page.inner_text('#view p').split()[0])
        part = int(page.inner_text('#view .cluster small').split()[0])
        name(page, boxes(page).nth(1), 'part')
        name(page, boxes(page).first, 'whole')
        assert Counter(downloaded_labels(page, tmp_path).values()) == {'whole': size}
        assert f'replacing {part} part' in page.inner_text('#tools .message')
        name(page, boxes(page).nth(1), 'part')
        assert values(page)[0] == ''
        counts = page.inner_text('#view .mixture')
        assert f'{part} part' in counts and f'{size - part} whole' in counts


def test_the_labels_of_a_page_of_release_2_are_taken_over(opened, tmp_path):
    identity = '\0'.join([f'{tmp_path}/videos/', *(f'{number:03}.mp4' for number in range(32))])
    item = f'mmvi2clr-labels-1-{hashlib.sha256(identity.encode()).hexdigest()[:16]}'
    groups = [('one', [4]), ('run', [0, 4, 8, 12]), ('-', [8])]
    namings = json.dumps({label: {'name': label, 'places': places} for label, places in groups})
    with opened(sort(tmp_path, '-k', 4)) as page:
        page.evaluate('([item, text]) => localStorage.setItem(item, text)', [item, namings])
        tab = second_tab(page)
        assert downloaded_labels(tab, tmp_path) == {0: 'run', 4: 'one', 12: 'run'}
        tab.fill('#find', '000')
        name(tab, boxes(tab).first, '-')
        for count in (32, 33):
            sort(tmp_path, '-k', 4, count=count)
            tab.reload()
            assert downloaded_labels(tab, tmp_path) == {4: 'one', 12: 'run'}


def test_labels_survive_a_reload_that_finds_the_storage_empty(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        name(page, boxes(page).first, 'run')
        page.add_init_script('localStorage.clear()')
        page.reload()
        assert values(page)[0] == 'run'


def test_a_list_is_loaded_as_a_spreadsheet_saves_it_and_can_be_undone(opened, tmp_path):
    listed = tmp_path / 'mine.csv'
    text = 'sep=;\r\nLabel;Video\r\n"über; all";C:\\x\\videos\\001.mp4\r\n;002.mp4\r\na;no.mp4\r\n'
    with opened(sort(tmp_path, '-k', 4)) as page:
        for encoding in ('cp1252', 'utf-16'):
            listed.write_bytes(text.encode(encoding))
            page.set_input_files('#list-file', listed)
            page.wait_for_selector('#tally:has-text("1 video labelled")')
            assert 'such as no.mp4' in page.inner_text('#tools .message')
            assert downloaded_labels(page, tmp_path) == {1: 'über; all'}
            page.click('#undo')
        listed.write_text('video,label\n001.mp4,a\n001.mp4,b\n')
        page.set_input_files('#list-file', listed)
        page.wait_for_selector('#tools .message:has-text("has two labels")')
        assert page.inner_text('#tally').startswith('0 videos')


class Tab:
    """A tab beside what a plain dictionary makes of the same actions."""

    def __init__(self, page, labels):
        self.page, self.labels = page, labels
        self.load(None)

    def load(self, clusters):
        self.clusters, self.undoable = clusters, []

    def show(self, address):
        self.page.evaluate(
            """(address) => new Promise((done) => {
                if (location.hash === address) return setTimeout(done);
                addEventListener('hashchange', () => done(), { once: true });
                location.hash = address;
            })""",
            address,
        )

    def type(self, what, label, videos):
        self.page.get_by_label(f'Name {what}', exact=True).fill(label or '-')
        self.page.keyboard.press('Enter')
        changes = {n: (self.labels[n], label) for n in videos if self.labels[n] != label}
        self.labels.update(dict.fromkeys(videos, label))
        if changes:
            self.undoable.append(changes)

    def undo(self):
        self.page.click('#undo')
        for number, (before, after) in self.undoable.pop().items():
            if self.labels[number] == after:
                self.labels[number] = before


def test_200_random_actions_give_what_a_dictionary_gives(opened, tmp_path, monkeypatch):
    from mmvi2clr.report import gallery, previews

    monkeypatch.setattr(previews, 'previews', lambda paths: [{} for _ in paths])
    draw, file, labels = random.Random(0), tmp_path / 'gallery.html', dict.fromkeys(range(20), '')

    def sort_again():
        k = draw.randint(2, 6)
        clusters = [number % k for number in labels]
        draw.shuffle(clusters)
        addresses = [f'{tmp_path}/videos/{number:03}.mp4' for number in labels]
        gallery.write_gallery(gallery.Clustered(addresses, torch.tensor([clusters])), file, {}, k)
        return clusters

    clusters, done = sort_again(), Counter()
    with opened(file) as page:
        tabs = [Tab(page, labels), Tab(second_tab(page), labels)]
        for tab in tabs:
            tab.load(clusters)
        while done.total() < 200:
            tab, label = draw.choice(tabs), draw.choice(['a', 'b', 'c', 'd e', 'é', ''])
            # A person takes longer to change tabs than the browser takes to tell the other one.
            given = [labels[number] for number in range(len(tab.clusters))]
            tab.page.wait_for_function(
                '(given) => `${labels}` === `${given}`', arg=given, polling=10
            )
            actions = ['cluster', 'video', 'rename', 'undo', 'reload', 'sort', 'download']
            (action,) = draw.choices(actions, [8, 8, 5, 6, 2, 1, 1])
            if action == 'cluster':
                cluster = draw.choice(tab.clusters)
                members = [number for number, each in enumerate(tab.clusters) if each == cluster]
                tab.show('#show=clusters')
                tab.type(f'Cluster {cluster} at k = {max(tab.clusters) + 1}', label, members)
            elif action == 'video':
                number = draw.randrange(len(tab.clusters))
                tab.show(f'#find={number:03}')
                tab.type(f'{number:03}.mp4', label, [number])
            elif action == 'rename' and (old := draw.choice(given)):
                tab.show('#show=classes')
                tab.type(f'class {old}', label, [n for n, each in enumerate(given) if each == old])
            elif action == 'undo' and tab.undoable:
                tab.undo()
            elif action == 'reload':
                tab.page.reload()
                tab.load(clusters)
            elif action == 'sort':
                labels[len(labels)] = ''
                clusters = sort_again()
            elif action == 'download':
                expected = {number: each for number, each in enumerate(given) if each}
                assert downloaded_labels(tab.page, tmp_path) == expected
            else:
                continue
            done[action] += 1
        last = second_tab(page)
        assert downloaded_labels(last, tmp_path) == {n: each for n, each in labels.items() if each}
    assert min(done[action] for action in actions) >= 3
