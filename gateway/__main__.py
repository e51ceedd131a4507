from gateway.site.cli import main

main()
