"""Loops, tracings and references."""

ROUTES = {
    "admin": """
        GET /admin/networks
        GET POST /api/v1/admin/networks
        DELETE /api/v1/admin/networks/{name}
    """,
    "researcher": """
        POST /api/v1/loops/files
        GET /references
        GET /references/{reference_id}
        GET /api/v1/references
        GET DELETE /api/v1/references/{reference_id}
        GET /api/v1/references/{reference_id}/picture
        GET /api/v1/references/{reference_id}/file
        PUT /api/v1/references/{reference_id}/contour
    """,
    "clinician": """
        GET /review
        GET /api/v1/review
    """,
    "clinician researcher": """
        GET /loops
        GET /loops/{loop_id}
        GET /api/v1/loops/{loop_id}/viewer
        GET POST /api/v1/loops
        GET PATCH DELETE /api/v1/loops/{loop_id}
        GET /api/v1/loops/{loop_id}/frames
        GET /api/v1/loops/{loop_id}/frames/{frame}
        GET /api/v1/loops/{loop_id}/tracing
        GET /api/v1/loops/{loop_id}/download
        POST /api/v1/loops/{loop_id}/versions
        POST /api/v1/loops/{loop_id}/accept
    """,
}

BODIES = {
    "accept": {"based_on": 1},
    "contour": {"contour": [[10 + step, 10 + abs(step - 4)] for step in range(9)]},
    "versions": {"restore": 1, "based_on": 1},
    "{loop_id}": {"use": "chosen"},
}

JOBS = {
    "correct": ("clinician researcher", {"loop_id": "{loop_id}", "based_on": 1}),
    "measure_again": ("clinician researcher", {"loop_id": "{loop_id}"}),
    "measure_cohort": ("clinician", {}),
    "reference": ("researcher", {"loop_ids": ["{loop_id}"]}),
    "trace": ("clinician researcher", {"loop_id": "{loop_id}"}),
    "trace_batch": ("researcher", {"loop_ids": ["{loop_id}"]}),
}
