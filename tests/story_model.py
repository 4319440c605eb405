"""A plain model of stories, as the docs describe them. It shares no code with the product.

Texts do not appear here. Two articles are the same report if they have the same topic. Where the
docs leave the product a choice, such as between two stories on the same topic, the model checks
that the choice is allowed and then follows it.
"""

from dataclasses import dataclass, field

WINDOW_DAYS = 7
# A text that this many stories have may be taken for boilerplate, and so match none of them.
_STORIES_THAT_BLUR = 3


@dataclass(eq=False)
class Version:
    """A stored version of an article, or a kill if it has no topic."""

    source: str | None
    id: str
    topic: int | None
    page: str | None
    seen: int
    event: object = None
    joined: str = ""  # the id of the story that it joined, which may since have been merged
    is_split: bool = False
    is_withdrawn: bool = False
    was_blocked_while_live: bool = False
    record_id: bytes = b""  # the product's name for it, by which the test knows it again

    @property
    def name(self):
        return self.source, self.id


@dataclass(eq=False)
class Story:
    id: str
    firsts: dict  # by the story's own id, and by the id of each story that was merged into it
    size: int = 0
    articles: list = field(default_factory=list)


class Model:
    def __init__(self):
        self.day = 0
        self.stories = []
        self.story_ids = []  # oldest first
        self.arrivals = []
        self.kills = []  # each with the source whose article it withdraws
        self.blocked_names, self.blocked_texts = set(), set()

    def is_live(self, version):
        return self.day - version.seen <= WINDOW_DAYS

    def live(self, name=None):
        found = (v for story in self.stories for v in story.articles if v.topic is not None)
        return [v for v in found if self.is_live(v) and name in (None, v.name)]

    def story_with(self, story_id):
        return next((story for story in reversed(self.stories) if story_id in story.firsts), None)

    def story_of(self, version):
        return next(story for story in self.stories if version in story.articles)

    def members(self, story):
        """Its live articles, and its first ones whether they are live or not, oldest first."""
        kept = [v for v in story.articles if self.is_live(v) or v in story.firsts.values()]
        return sorted(kept, key=self.arrivals.index)

    def original(self, story):
        return next(first for first in story.firsts.values() if first)

    def is_blocked(self, new):
        return new.name in self.blocked_names or (new.page, new.topic) in self.blocked_texts

    def is_killed(self, name):
        by_a_kill = any(self.is_live(k) and (source, k.id) == name for k, source in self.kills)
        return by_a_kill or any(version.is_withdrawn for version in self.live(name))

    def allowed_stories(self, new):
        """The ids that a new article's event may have. None stands for a story not seen yet."""
        versions = self.live(new.name)
        if self.is_killed(new.name) and not versions:
            kills = [k for k, source in self.kills if (source, k.id) == new.name]
            return {(s := self.story_with(k.joined)) and s.id for k in kills if self.is_live(k)}
        alike = [version for version in self.live() if version.topic == new.topic]
        pinned = [version for version in versions if version.is_split or version.is_withdrawn]
        allowed = {self.story_of(version).id for version in pinned or versions or alike}
        if not pinned and len({version.joined for version in alike}) >= _STORIES_THAT_BLUR:
            return {None, *(self.story_of(version).id for version in alike)}
        return allowed or {None}

    def add(self, new, story_id, matched):
        """Store an article in the story that the product chose, beside the article it matched."""
        new.is_withdrawn = self.is_killed(new.name)
        new.is_split = any(version.is_split for version in self.live(new.name))
        if (story := self.story_with(story_id)) is None:
            first = matched or new  # a kill that came before its dispatch is its story's first
            self.stories.append(story := Story(story_id, {story_id: first}))
            self.story_ids += [story_id] * (matched is None)
            first.joined = story_id
            story.articles += [matched] * bool(matched)
        new.joined = matched.joined if matched else story_id
        story.articles.append(new)
        self.arrivals.append(new)
        story.size += 1
        return story

    def kill(self, kill, source):
        self.kills.append((kill, source))
        self.arrivals.append(kill)
        self.story_ids += [kill.joined] * (kill.joined not in self.story_ids)
        for version in self.live((source, kill.id)):
            version.is_withdrawn = True

    def versions_to_split(self, version):
        """None if the article has a story of its own already."""
        members = [v for v in self.members(self.story_of(version)) if v.topic is not None]
        versions = [member for member in members if member.name == version.name]
        return versions if versions != members else None

    def split(self, own, copies, new_id):
        """`copies` names those that the product took along. They must have the article's topic."""
        members = [v for v in self.members(self.story_of(own[0])) if v.topic is not None]
        assert copies <= {v.name for v in members if v.topic in {each.topic for each in own}}
        versions = [v for v in members if v in own or v.name in copies]
        assert versions != members
        self._take_out(versions)
        self.stories.append(Story(new_id, {new_id: versions[0]}, len(versions), versions))
        self.story_ids.append(new_id)
        for version in versions:
            version.is_split, version.seen, version.joined = True, self.day, new_id

    def merge(self, a, b):
        """Gives the story that stays, and the one that is merged into it."""
        older, newer = sorted((a, b), key=lambda story: -self.story_ids[::-1].index(story.id))
        older.articles = self.members(older) + self.members(newer)
        older.firsts |= newer.firsts
        older.size += newer.size
        self.stories.remove(newer)
        return older, newer

    def forget(self, name, block):
        if block:
            self.blocked_names.add(name)
            self.blocked_texts |= {(v.page, v.topic) for v in self.live(name) if v.page}
        self._take_out([v for story in self.stories for v in story.articles if v.name == name])
        self.kills = [(kill, source) for kill, source in self.kills if (source, kill.id) != name]

    def _take_out(self, leaving):
        for story in {self.story_of(version) for version in leaving}:
            members = self.members(story)
            story.articles = [member for member in members if member not in leaving]
            story.size -= sum(v in leaving and v.topic is not None for v in members)
            for part, first in story.firsts.items():
                if first in leaving:
                    story.firsts[part] = next((v for v in story.articles if v.joined == part), None)
            if not story.articles:
                self.stories.remove(story)
