import os

SECRET_KEY = "This example signs nothing."
INSTALLED_APPS = ["shop"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = False
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.mysql",
        "NAME": os.environ["SHOP_DATABASE"],
        "OPTIONS": {"read_default_file": os.environ["SHOP_OPTION_FILE"], "charset": "utf8mb4"},
    }
}
