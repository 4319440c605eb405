"""The desk's page. It holds no data, and asks its server for all that it shows."""

from streamdedup.pages import REVIEW_LAYOUT, build_page


def desk_page() -> bytes:
    return build_page("desk/assets/desk.js", REVIEW_LAYOUT, {}, may_connect_to="'self'")
