from maxmargin_service.web.strict_route import strict_router

router = strict_router("/v1/models", "Export and import")
