from django.db import migrations, models


def mark_free_orders(apps, schema_editor):
    apps.get_model("shop", "Order").objects.filter(total=0).update(status="free")


class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]
    operations = [
        migrations.AddField("Order", "status", models.CharField(max_length=10, default="paid")),
        migrations.RemoveField("Order", "fax"),
        migrations.RenameField("Order", "amount", "total"),
        migrations.AlterField(
            "Order", "total", models.DecimalField(max_digits=10, decimal_places=2)
        ),
        migrations.AlterField("Order", "number", models.CharField(max_length=20, unique=True)),
        migrations.AlterField("Order", "placed", models.DateTimeField(db_index=True)),
        migrations.RunPython(mark_free_orders, migrations.RunPython.noop),
    ]
