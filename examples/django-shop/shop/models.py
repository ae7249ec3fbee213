from django.db import models


class Customer(models.Model):
    name = models.CharField(max_length=40)


class Order(models.Model):
    number = models.CharField(max_length=20, unique=True)
    # The database has no foreign key for this relation, as is usual for a large table.
    customer = models.ForeignKey(Customer, models.CASCADE, db_constraint=False)
    placed = models.DateTimeField(db_index=True)
    status = models.CharField(max_length=10, default="paid")
    total = models.DecimalField(max_digits=10, decimal_places=2)
