"""The review queue's page."""

from fastapi import Request, Response

from echofuse_backend.data.loops.presentation import viewer_design
from echofuse_backend.http.dependencies import Clinician
from echofuse_backend.http.rendering import pages, render

router = pages()


@router.get("/review")
def review_page(request: Request, user: Clinician) -> Response:
    return render(request, "loops/review.html", design=viewer_design())
