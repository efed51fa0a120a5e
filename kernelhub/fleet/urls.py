from django.urls import path

from kernelhub.fleet import views

urlpatterns = [
    path("devices/", views.devices_page, name="devices"),
    path(
        "variants/<int:variant_id>/benchmark-everywhere/",
        views.benchmark_everywhere,
        name="benchmark-everywhere",
    ),
]
