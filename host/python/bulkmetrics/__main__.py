from bulkmetrics._cli import main

main()
