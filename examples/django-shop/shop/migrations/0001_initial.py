from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    operations = [
        migrations.CreateModel(
            "Customer",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("name", models.CharField(max_length=40)),
            ],
        ),
        migrations.CreateModel(
            "Order",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("number", models.CharField(max_length=10, unique=True)),
                ("customer", models.ForeignKey("Customer", models.CASCADE, db_constraint=False)),
                ("placed", models.DateTimeField()),
                ("amount", models.DecimalField(max_digits=8, decimal_places=2)),
                ("fax", models.CharField(max_length=20, null=True)),
            ],
        ),
    ]
