from datetime import datetime

from django.core.management import BaseCommand
from django.core.paginator import Paginator
from django.db import IntegrityError, transaction
from django.db.models import Count, F, Sum

from shop.models import Customer, Order


class Command(BaseCommand):
    help = "Reads, changes and deletes orders, most of them old, and prints what it finds."

    def handle(self, *args, **options):
        self.read()
        self.change()
        self.delete()
        print("In the end:", Order.objects.aggregate(Count("id"), Sum("total")))

    def read(self):
        print("Orders:", Order.objects.count())
        order = Order.objects.select_related("customer").get(number="N17")
        print("N17:", order.customer.name, order.placed, order.total, order.status)
        pages = Paginator(order.customer.order_set.order_by("-placed"), 5)
        print("That customer's last page:", [o.number for o in pages.page(pages.num_pages)])
        best = Customer.objects.annotate(spent=Sum("order__total")).order_by("-spent", "id")[0]
        print("The best customer:", best.name, best.spent)

    def change(self):
        with transaction.atomic():
            order = Order.objects.select_for_update().get(number="N17")
            order.status = "refunded"
            order.save()
        first_week = Order.objects.filter(placed__lt=datetime(2024, 1, 8))
        print("Discounted:", first_week.update(total=F("total") / 2))
        new = {"customer": order.customer, "placed": datetime(2025, 2, 1), "total": 5}
        for number in ("N2000", "NEW1"):
            print(f"{number} is new:", Order.objects.update_or_create(new, number=number)[1])
        try:
            with transaction.atomic():
                Order.objects.filter(number="N3000").delete()
                Order.objects.create(number="N3001", **new)
        except IntegrityError as error:
            print("Refused:", error)

    def delete(self):
        print("Deleted an order:", Order.objects.get(number="N4000").delete())
        print("Deleted a customer:", Customer.objects.get(id=7).delete())
