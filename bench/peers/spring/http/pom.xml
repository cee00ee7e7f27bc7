<?xml version="1.0" encoding="UTF-8"?>
<!-- The HTTP source. A module of its own, so that the other peers do not load WebFlux. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>ferroflow</groupId>
    <artifactId>spring</artifactId>
    <version>0</version>
  </parent>
  <artifactId>http</artifactId>

  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-webflux</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework.integration</groupId>
      <artifactId>spring-integration-webflux</artifactId>
    </dependency>
  </dependencies>
</project>
